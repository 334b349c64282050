package all

import (
	"mars/indexer/lang/nominal"
	"mars/indexer/lang/rust"
)

func init() { add(nominal.Family("rust", rust.Dialect())) }
