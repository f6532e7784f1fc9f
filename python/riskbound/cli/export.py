"""`riskbound export`."""


def export() -> None:
    raise NotImplementedError
