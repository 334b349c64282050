package all

import (
	"mars/indexer/lang/rust"
	"mars/indexer/resolve/nominal"
)

func init() { add(nominal.Family("rust", rust.Dialect())) }
