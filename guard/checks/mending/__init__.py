"""What trimming or flagging would make of a draft. `core/decide.py` says whether that will do."""
