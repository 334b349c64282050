package all

import (
	"mars/indexer/lang/swift"
	"mars/indexer/resolve/nominal"
)

func init() { add(nominal.Family("swift", swift.Dialect())) }
