package truth

import _ "embed"

//go:embed Calls.java
var callsInJava string

func init() { makers["java"] = scripted("java", "Calls.java", callsInJava, ".java") }
