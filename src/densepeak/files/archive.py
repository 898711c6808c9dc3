"""The zip of a saved model: a manifest, arrays, and a checksum that another thread works out."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from densepeak.files.memory import require_memory

_MANIFEST, _DIGEST = "model.json", "sha256"
_CHUNK = 1 << 18
_HEADER_BYTES = 4096


def write_archive(manifest: Any, arrays: Mapping[str, NDArray[Any]], file: IO[bytes]) -> None:
    members: dict[str, list[Any]] = {_MANIFEST: [json.dumps(manifest, indent=1).encode()]}
    for name, array in arrays.items():
        array = np.asarray(array, order="C")
        npy.write_array_header_1_0(header := io.BytesIO(), npy.header_data_from_array_1_0(array))
        members[name] = [header.getvalue(), array.reshape(-1).view(np.uint8)]
    digest = hashlib.sha256()
    with zipfile.ZipFile(file, "w") as archive:
        with ThreadPoolExecutor(1) as hasher:
            for name in sorted(members):
                hasher.map(digest.update, members[name])
            for name, parts in members.items():
                info = zipfile.ZipInfo(name)  # undated: one model, one file
                info.file_size = sum(map(len, parts))
                with archive.open(info, "w") as member:
                    member.writelines(parts)
        archive.writestr(zipfile.ZipInfo(_DIGEST), digest.hexdigest())


def read_manifest(archive: zipfile.ZipFile) -> Any:
    return json.loads(archive.read(_MANIFEST))


def read_arrays(archive: zipfile.ZipFile) -> dict[str, NDArray[Any]]:
    """The arrays by the names of their members, once the checksum has been found right."""
    require_memory(sum(info.file_size for info in archive.infolist()), "loading this model")
    digest, members = hashlib.sha256(), {}
    with ThreadPoolExecutor(1) as hasher:
        for name in sorted(set(archive.namelist()) - {_DIGEST}):
            content = members[name] = np.empty(archive.getinfo(name).file_size, np.uint8)
            with archive.open(name) as member:
                for start in range(0, len(content), _CHUNK):
                    content[start : start + _CHUNK] = np.frombuffer(member.read(_CHUNK), np.uint8)
                    hasher.submit(digest.update, content[start : start + _CHUNK].data)
    if archive.read(_DIGEST).decode() != digest.hexdigest():
        raise ValueError("its checksum does not match")
    return {name: _in_place(content) for name, content in members.items() if name != _MANIFEST}


def _in_place(content: NDArray[np.uint8]) -> NDArray[Any]:
    """As `np.load`, with no copy. A view of bytes can hold no Python objects."""
    header = io.BytesIO(content[:_HEADER_BYTES].tobytes())
    npy.read_magic(header)
    shape, is_fortran, dtype = npy.read_array_header_1_0(header)
    array = content[header.tell() :].view(dtype).reshape(shape, order="F" if is_fortran else "C")
    return np.require(array, dtype.type, ["C", "A", "W"])
