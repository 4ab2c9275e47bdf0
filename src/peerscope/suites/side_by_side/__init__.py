"""One study on several models, for a study whose own run has one."""
