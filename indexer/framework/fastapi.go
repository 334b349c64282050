package framework

// fastAPI reads the routes of FastAPI's applications and routers.
type fastAPI struct{}

func (fastAPI) Applies(f *File) bool {
	return f.family == "python" && f.mentions("from fastapi", "import fastapi") && !(flask{}).Applies(f)
}

func (fastAPI) Read(f *File) {
	prefixOf := func(call *expr) *expr { return call.arg(-1, "prefix") }
	readDecoratedRoutes(f, prefixOf, "api_route", "name")
	for _, call := range f.calls {
		if call.named("include_router") && call.arg(0, "router") != nil {
			router, prefix := f.router(call.of, prefixOf)
			f.addMount(call, router, prefix+f.optionalText(prefixOf(call)), call.arg(0, "router"))
		} else if call.named("mount") && call.arg(1, "app").is(nameExpr) {
			f.addMount(call, call.of.name(), f.optionalText(call.arg(0, "path")), call.arg(1, "app"))
		}
	}
}
