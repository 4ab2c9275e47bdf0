import pytest

from peerscope.errors import InputError
from peerscope.training.folder import FORMAT, RECORD, Record, read_record, write_record


def test_a_record_of_a_later_format_is_refused_and_left_as_it_is(tmp_path):
    record = Record(config={}, base="weights", inputs="questions")
    write_record(tmp_path, record)
    assert read_record(tmp_path) == record
    write_record(tmp_path, record.model_copy(update={"format": FORMAT + 1}))
    stored = (tmp_path / RECORD).read_bytes()
    with pytest.raises(InputError, match="Upgrade"):
        read_record(tmp_path)
    assert (tmp_path / RECORD).read_bytes() == stored
