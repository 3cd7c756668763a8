"""What a backend is, however it was spelled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Identity:
    """Its text is the key that baselines and reports share. No release is part of it."""

    runtime: str  # It may be a backend file's path, a module's name or a named backend's too.
    variant: str = ""
    provider: str = ""
    delegate: str = ""

    def __str__(self) -> str:
        base = f"{self.runtime}:{self.variant}" if self.variant else self.runtime
        return "+".join(filter(None, (base, self.provider, self.delegate)))
