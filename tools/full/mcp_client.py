"""Has `referent mcp` segment the drawn stop sign, through the official client."""

import asyncio
import base64
import json
import os
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters

FRAMES = Path(__file__).resolve().parents[2] / "tests/data/references/frames"
SIGN = (232, 12, 305, 85)


async def check(binary: str, folder: str) -> None:
    heard: list[float] = []

    async def hear(progress: float, total: float | None, message: str | None) -> None:
        heard.append(progress)

    arguments = ["mcp", folder, str(FRAMES), "--cache-size", "0"]
    async with Client(StdioServerParameters(command=binary, args=arguments, env=dict(os.environ))) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert {"segment", "track", "ask", "locate", "wait", "cancel"} <= set(names), names

        task = {"video": str(FRAMES), "text": "the stop sign", "to_s": 0.12, "wait_s": 0}
        result, polls = await client.call_tool("segment", task), 0
        while result.structured_content["state"] == "running":
            job = {"job": result.structured_content["job"], "wait_s": 5}
            result, polls = await client.call_tool("wait", job, progress_callback=hear), polls + 1

    summary = result.structured_content
    assert not result.is_error and summary["status"] == "found", summary
    (found,) = json.loads(Path(summary["files"]["result.json"]).read_text())["objects"]
    assert all(abs(ours - true) < 6 for ours, true in zip(found["boxes"]["2"], SIGN, strict=True)), found
    assert base64.b64decode(result.content[1].data).startswith(b"\xff\xd8"), "the preview is no JPEG"
    assert polls and heard, "the call gave no job or no progress"
    print(
        f"mcp: listed {', '.join(names)}; found the sign after {polls} polls and {len(heard)} notifications"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(check(sys.argv[1], scratch))
