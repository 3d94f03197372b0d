"""Builds the stand-ins and the C programs, and reads what steplens makes of them."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# PyTorch brings NVIDIA's headers for CUDA and NVTX, and Triton those of the compiler, which they include.
PACKAGES = Path(sysconfig.get_path("purelib"))
INCLUDES = [PACKAGES / "nvidia/cu13/include", PACKAGES / "triton/backends/nvidia/include"]
# From scripts/setup-cupti.
REAL = {
    "12.9": Path(sys.prefix) / "cupti/12.9/nvidia/cuda_cupti/lib/libcupti.so.12",
    "13.0": Path(sys.prefix) / "cupti/13.0/nvidia/cu13/lib/libcupti.so.13",
}
# Each release's API version, the wheel that has its structs, their names, and the bytes that it appends to them.
RELEASES = {
    "12.1": (18, "12.9", "Kernel9 Memcpy5 Device4 Overhead MarkerData", 0),
    "12.9": (28, "12.9", "Kernel9 Memcpy6 Device5 Overhead3 MarkerData", 0),
    "13.0": (130001, "13.0", "Kernel10 Memcpy6 Device5 Overhead3 MarkerData2", 0),
    "13.5": (130500, "13.0", "Kernel10 Memcpy6 Device5 Overhead3 MarkerData2", 32),
}


def compile_c(source, output, *flags):
    includes = [f"-I{folder}" for folder in [ROOT / "crates/collector/include", *INCLUDES]]
    subprocess.run(["cc", "-o", output, source, *flags, *includes, "-pthread", "-ldl"], check=True)
    return output


def build_cupti(release, folder, *flags):
    version, wheel, structs, pad = RELEASES[release]
    names = zip(["KERNEL", "COPY", "DEVICE", "OVERHEAD", "MARKER_DATA"], structs.split(), strict=True)
    defines = [f"-D{name}=CUpti_Activity{struct}" for name, struct in names]
    defines += [
        f"-DVERSION={version}",
        f"-DPAD={pad}",
        f'-DREAL="{REAL[wheel]}"',
        f"-DREAL_STEPS={+(release == wheel)}",
    ]
    headers = f"-I{REAL[wheel].parents[1] / 'include'}"
    return compile_c(HERE / "cupti.c", folder / f"stand-in-{release}.so", "-shared", "-fPIC", headers, *defines, *flags)


def convert(binary, path, form):
    command = [binary, "convert", path, "--to", form, "-o", f"{path}.{form}"]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    text = Path(f"{path}.{form}").read_text()
    Path(f"{path}.{form}").unlink()
    return text


def events(binary, path):
    return json.loads(convert(binary, path, "chrome"))["traceEvents"]


def nvtx_events(binary, path):
    """The ranges and marks, in time order."""
    found = [event for event in events(binary, path) if event.get("cat") == "nvtx" and event["ph"] in "Xib"]
    return sorted(found, key=lambda event: event["ts"])


def records(binary, path):
    """A stream's records by their kind, as spark-rapids' converter gives them."""
    text, found = convert(binary, path, "rapids-json").strip(), {}
    while text:
        frame, end = json.JSONDecoder().raw_decode(text)
        text = text[end:].lstrip()
        for kind, listed in frame.items():
            found.setdefault(kind, []).extend(listed)
    return found
