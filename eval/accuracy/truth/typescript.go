package truth

import _ "embed"

//go:embed calls.cjs
var callsInTypeScript string

func init() { makers["typescript"] = scripted("node", "calls.cjs", callsInTypeScript, ".ts", ".tsx") }
