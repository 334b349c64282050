package framework

import "strings"

// containers finds where JVM code starts a dependency container or a service loader. Either builds classes
// that nothing names, and calls their accessors by reflection.
type containers struct{}

func (containers) Applies(f *File) bool {
	return f.family == "java" && (f.servesTests() || f.mentions("ServiceLoader", "createInjector", "ApplicationContext", "SpringApplication"))
}

func (containers) Read(f *File) {
	for _, call := range f.calls {
		if startsContainer(call) || call.decorator && f.servesTests() && f.asksForContainer(call) {
			at := f.site(call.line)
			if call.decorator { // it serves every test of the class
				for at.Symbol = f.decorated(call); f.Symbols[at.Symbol].Parent != 0; {
					at.Symbol = f.Symbols[at.Symbol].Parent
				}
			}
			f.export(containerKey, at)
		}
	}
}

func startsContainer(call *expr) bool {
	return call.named("createInjector", "SpringApplication", "SpringApplicationBuilder", "runApplication") ||
		call.of.named("ServiceLoader", "SpringApplication", "ApplicationContext") ||
		strings.HasSuffix(call.text, "ApplicationContext") && call.of == nil || strings.HasSuffix(call.text, "ContextRunner")
}

// asksForContainer knows Spring's annotations, and takes any other @SomethingTest on a class for a container's too:
// @QuarkusTest, @MicronautTest, or one that a team made up.
func (f *File) asksForContainer(annotation *expr) bool {
	return annotation.named("Autowired", "Inject", "ContextConfiguration", "SpringJUnitConfig", "SpringJUnitWebConfig", "Deployment") ||
		strings.HasSuffix(annotation.text, "Test") && isType(&f.Symbols[f.decorated(annotation)])
}
