package all

import (
	"mars/indexer/lang/ruby"
	"mars/indexer/resolve/nominal"
)

func init() { add(nominal.Family("ruby", ruby.Dialect())) }
