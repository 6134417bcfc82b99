"""`overlay.mp4` in a browser."""

import base64
import subprocess

import pytest
from conftest import FRAMES, referent

# Plays the video to its end, and says what was decoded.
PLAYED = """async () => {
  const video = Object.assign(document.querySelector('video'), { muted: true });
  await new Promise((onended, onerror) => Object.assign(video, { onended, onerror }).play());
  return [video.videoWidth, video.videoHeight, video.duration, video.webkitAudioDecodedByteCount > 0];
}"""


def test_the_overlay_of_an_odd_video_plays_with_its_sound(visit, tmp_path):
    video, page = tmp_path / "odd.mkv", tmp_path / "page.html"
    sources = ["-r", "10", "-i", FRAMES / "%d.png", "-f", "lavfi", "-i", "sine=duration=0.9"]
    coding = ["-vf", "scale=161:91", "-c:v", "ffv1", "-pix_fmt", "yuv444p10le", "-c:a", "flac"]
    subprocess.run(["ffmpeg", "-v", "error", *sources, *coding, video], check=True)
    referent("track", video, "--point", "0:134,24", "-o", tmp_path / "out")
    overlay = base64.b64encode((tmp_path / "out/overlay.mp4").read_bytes()).decode()
    page.write_text(f'<video src="data:video/mp4;base64,{overlay}"></video>')
    assert visit(page).evaluate(PLAYED) == [162, 92, pytest.approx(0.9, abs=0.05), True]
