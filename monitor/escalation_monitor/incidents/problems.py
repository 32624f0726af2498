"""Trouble that is not one room's state, such as a full disk or a lost broker."""

from escalation_monitor.messages import REASON_CHARS, TEXT_CHARS, Problem


class Problems(dict[str, str]):
    """The reason, for each part that is in trouble."""

    def set(self, part: str, reason: str) -> None:
        """An empty reason clears it."""
        if reason:
            self[part[:TEXT_CHARS]] = reason[:REASON_CHARS]
        else:
            self.pop(part[:TEXT_CHARS], None)

    def listed(self) -> list[Problem]:
        return [Problem(part, reason) for part, reason in self.items()]
