package all

import (
	"mars/indexer/lang/php"
	"mars/indexer/resolve/nominal"
)

func init() { add(nominal.Family("php", php.Dialect())) }
