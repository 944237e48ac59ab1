"""The steps of an installation, which can be shown before they are taken."""

import difflib
import shlex
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bodyprint.errors import ServiceError
from capture.errors import InputError
from capture.storage.files import write_atomically


@dataclass(frozen=True)
class Folder:
    path: Path
    mode: int = 0o755

    def is_needed(self) -> bool:
        return not self.path.is_dir()

    def describe(self, in_full: bool) -> str:
        return f"make {self.path}"

    def apply(self) -> None:
        self.path.mkdir(parents=True)
        self.path.chmod(self.mode)


@dataclass(frozen=True)
class Write:
    """A file that only its owner may read is never shown."""

    path: Path
    data: bytes
    mode: int = 0o644

    def is_needed(self) -> bool:
        return not self.path.exists() or self.path.read_bytes() != self.data

    def describe(self, in_full: bool) -> str:
        lines = [f"write {self.path}"]
        if in_full and self.mode & 0o044:
            before, after = (
                data.decode(errors="replace").splitlines()
                for data in (self.path.read_bytes() if self.path.exists() else b"", self.data)
            )
            lines += [f"    {line}" for line in difflib.ndiff(before, after) if line[0] in "+-"]
        return "\n".join(lines)

    def apply(self) -> None:
        write_atomically(self.path, self.data, self.mode)


@dataclass(frozen=True)
class Delete:
    path: Path

    def is_needed(self) -> bool:
        return self.path.exists()

    def describe(self, in_full: bool) -> str:
        return f"delete {self.path}"

    def apply(self) -> None:
        if self.path.is_dir():
            shutil.rmtree(self.path)
        else:
            self.path.unlink()


@dataclass(frozen=True)
class Run:
    command: tuple[str, ...]

    def is_needed(self) -> bool:
        return True

    def describe(self, in_full: bool) -> str:
        return f"run {shlex.join(self.command)}"

    def apply(self) -> None:
        if status := subprocess.run(self.command, check=False).returncode:
            raise ServiceError(f"`{shlex.join(self.command)}` failed with status {status}")


type Change = Folder | Write | Delete | Run


def carry_out(changes: list[Change], dry_run: bool, tell: Callable[[str], None]) -> None:
    for change in changes:
        try:
            if change.is_needed():
                tell(f"{'would ' * dry_run}{change.describe(in_full=dry_run)}")
                if not dry_run:
                    change.apply()
        except OSError as error:
            raise InputError(f"cannot {change.describe(in_full=False)}: {error.strerror}") from error
