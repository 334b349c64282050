package all

import "mars/indexer/lang/docs"

func init() { add(docs.New()) }
