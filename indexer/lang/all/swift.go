package all

import (
	"mars/indexer/lang/nominal"
	"mars/indexer/lang/swift"
)

func init() { add(nominal.Family("swift", swift.Dialect())) }
