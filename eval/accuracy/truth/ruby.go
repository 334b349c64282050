package truth

import _ "embed"

//go:embed calls.rb
var callsInRuby string

func init() { makers["ruby"] = scripted("ruby", "calls.rb", callsInRuby, ".rb") }
