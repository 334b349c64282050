package all

import (
	"mars/indexer/lang/csharp"
	"mars/indexer/resolve/nominal"
)

func init() { add(nominal.Family("csharp", csharp.Dialect())) }
