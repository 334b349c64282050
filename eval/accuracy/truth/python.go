package truth

import _ "embed"

//go:embed calls.py
var callsInPython string

func init() { makers["python"] = scripted("python3", "calls.py", callsInPython, ".py") }
