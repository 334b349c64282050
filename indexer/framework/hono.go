package framework

// hono reads the routes of Hono's applications.
type hono struct{}

func (hono) Applies(f *File) bool {
	return f.family == "javascript" && (f.imports("hono") || f.imports("@hono/hono")) && !(express{}).Applies(f)
}

func (hono) Read(f *File) {
	prefixOf := func(call *expr) *expr {
		if call.named("basePath") {
			return call.arg(0)
		}
		return nil
	}
	readScriptRoutes(f, prefixOf, "route")
}
