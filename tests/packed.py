"""Builds archives and compressed files for the tests."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import zipfile


def zstd(data: bytes) -> bytes:
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}


def zip_of(members: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(archive := io.BytesIO(), "w", method) as package:
        for name, content in members.items():
            package.writestr(name, content)
    return archive.getvalue()


def encrypted_zip_of(name: str, content: bytes) -> bytes:
    """Sets the flag in both of the member's headers, which is all that a reader can check."""
    data = bytearray(zip_of({name: content}))
    data[6] |= 1
    data[data.rindex(b"PK\1\2") + 8] |= 1
    return bytes(data)


def tar_of(members: dict[str, bytes]) -> bytes:
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as package:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            package.addfile(entry, io.BytesIO(content))
    return archive.getvalue()


def deb_of(data_tar_xz: bytes) -> bytes:
    members = {"debian-binary": b"2.0\n", "data.tar.xz": data_tar_xz}
    return b"!<arch>\n" + b"".join(
        f"{name:48}{len(content):<10}`\n".encode() + content for name, content in members.items()
    )


def flipped(data: bytes, position: int) -> bytes:
    changed = bytearray(data)
    changed[position] ^= 1
    return bytes(changed)
