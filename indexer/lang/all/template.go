package all

import "mars/indexer/lang/template"

func init() { add(template.New()) }
