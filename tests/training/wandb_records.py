"""Print, as JSON, what each offline session under `wandb/` has recorded."""

import json
import struct
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7  # the file is a LevelDB log


def records(data):
    place, pending = HEADER, b""
    while place + HEADER <= len(data):
        if (left := -place % BLOCK) and left < HEADER:
            place += left
        _, size, kind = struct.unpack_from("<IHB", data, place)
        pending += data[place + HEADER : (place := place + HEADER + size)]
        if kind in (1, 4):  # whole, or a last part
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {item.key or item.nested_key[0]: json.loads(item.value_json) for item in items}


def session(path):
    found = {"rows": [], "summary": {}}
    for record in records(path.read_bytes()):
        if record.HasField("run"):
            run = record.run
            found |= {"id": run.run_id, "name": run.display_name, "group": run.run_group}
            found["config"] = values(run.config.update)
        found["rows"] += filter(None, [values(record.history.item)])
        found["summary"] |= values(record.summary.update)
    return found


if __name__ == "__main__":
    print(json.dumps([session(p) for p in sorted(Path("wandb").glob("offline-run-*/*.wandb"))]))
