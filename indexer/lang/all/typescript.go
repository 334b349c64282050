package all

import "mars/indexer/lang/typescript"

func init() { add(typescript.New()) }
