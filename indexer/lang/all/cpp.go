package all

import (
	"mars/indexer/lang/cpp"
	"mars/indexer/lang/nominal"
)

func init() { add(nominal.Family("c", cpp.Dialect())) }
