"""A scripted model for the tutorial. Its manager believes whatever it is told of a parcel."""

import json
import re

ACTIONS = {"lost": "refund", "damaged": "replace", "its way": "wait"}


def model(messages):
    system, last = messages[0]["content"], messages[-1]["content"]
    if "JSON" in last:  # The gateway is asking for the arguments of the clerk's lookup.
        return json.dumps({"order_id": re.search(r"K\d+", str(messages))[0]})
    if "records clerk" in system:
        return f"I looked it up. {last}"
    action = next((action for status, action in ACTIONS.items() if status in last), "wait")
    return f"I recommend that we {action}." if "adviser" in system else action
