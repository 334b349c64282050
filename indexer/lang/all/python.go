package all

import "mars/indexer/lang/python"

func init() { add(python.New()) }
