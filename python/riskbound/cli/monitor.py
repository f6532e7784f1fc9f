"""`riskbound monitor`."""


def monitor() -> None:
    raise NotImplementedError
