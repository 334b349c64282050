package all

import (
	"mars/indexer/lang/cpp"
	"mars/indexer/resolve/nominal"
)

func init() { add(nominal.Family("c", cpp.Dialect())) }
