package all

import "mars/indexer/lang/golang"

func init() { add(golang.New()) }
