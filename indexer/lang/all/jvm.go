package all

import (
	"mars/indexer/lang/java"
	"mars/indexer/lang/kotlin"
	"mars/indexer/resolve/nominal"
)

func init() { add(nominal.Family("jvm", java.Dialect(), kotlin.Dialect())) }
