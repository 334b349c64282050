package python

import (
	"strings"
	"sync"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// decorators is what the well-known decorators say about a definition.
type decorators struct {
	static, classMethod, getter, setter bool
	abstract, overload, context         bool
	fixture, autouse                    bool
	fixtureName                         string
	wraps                               bool // some other decorator may replace or register it
}

func readDecorators(whole syntax.Node) decorators {
	var d decorators
	for n := whole.First(); n.Kind() == "decorator"; n = n.Next() {
		callee, arguments := n.First(), n.Absent()
		if callee.Kind() == "call" {
			callee, arguments = callee.Field("function"), callee.Field("arguments")
		}
		d.read(finalName(callee), arguments)
	}
	return d
}

func (d *decorators) read(name string, arguments syntax.Node) {
	switch name {
	case "staticmethod":
		d.static = true
	case "classmethod":
		d.classMethod = true
	case "setter", "deleter":
		d.setter = true
	case "abstractmethod":
		d.abstract = true
	case "overload":
		d.overload = true
	case "contextmanager", "asynccontextmanager":
		d.context = true
	case "fixture":
		d.fixture, d.autouse = true, keyword(arguments, "autouse").OK()
		d.fixtureName = literalText(keyword(arguments, "name"))
	case "wraps", "override", "final", "cache", "lru_cache", "dataclass", "total_ordering", "runtime_checkable":
	default:
		if strings.HasSuffix(strings.ToLower(name), "property") || name == "getter" {
			d.getter = true
		} else {
			d.wraps = true
		}
	}
}

var isLibraryWrapper = sync.OnceValue(func() map[string]bool { return dynamic.Words(libraryWrappers) })

func keyword(arguments syntax.Node, name string) syntax.Node {
	for argument := range arguments.Children() {
		if argument.Kind() == "keyword_argument" && argument.First().Text() == name {
			return argument.Field("value")
		}
	}
	return arguments.Absent()
}

// applyDecorators credits the decorators to the current symbol, and notes that definer runs them.
// It returns those that are not well known.
func (x *extractor) applyDecorators(whole syntax.Node, definer int32) (unfamiliar []*dynamic.Node) {
	for n := whole.First(); n.Kind() == "decorator"; n = n.Next() {
		decorator := n.First()
		if name := finalName(decorator); name == "setter" || name == "getter" || name == "deleter" {
			continue
		}
		value := x.expression(decorator, dynamic.Calls, nil)
		if decorator.Kind() == "call" {
			decorator = decorator.Field("function")
		}
		var alone decorators
		if alone.read(finalName(decorator), n.Absent()); alone.wraps && !isLibraryWrapper()[finalName(decorator)] {
			unfamiliar = append(unfamiliar, value)
		}
		decorated := x.From
		x.From = definer
		x.Use(dynamic.Exposes, x.dotted(decorator), n.Line())
		x.From = decorated
	}
	return unfamiliar
}

// isWrapper reports whether a function, used as a decorator, would only hand back what it is given
// or a function that calls it. Any other use of either may register it or run it.
func isWrapper(definition syntax.Node) bool {
	subject, body := parameterName(definition.Field("parameters").First()), definition.Field("body")
	returnsIt := body.Last().Kind() == "return_statement" && body.Last().First().Text() == subject.Text()
	if subject.Kind() != "identifier" || subject.Text() == "self" ||
		!returnsIt && !body.Has("function_definition") && !body.Has("decorated_definition") {
		return false
	}
	inner := 0
	for statement := range body.Children() {
		if statement = undecorated(statement); statement.Kind() != "function_definition" {
			continue
		}
		if inner++; inner > maxElements || !onlyWraps(body, statement.Field("name").Text(), false) {
			return false
		}
	}
	return onlyWraps(body, subject.Text(), false)
}

// makesWrapper reports whether a function ends by returning a wrapper that it defines, and does nothing else with it.
func makesWrapper(definition syntax.Node) bool {
	body := definition.Field("body")
	if last := body.Last(); last.Kind() == "return_statement" && last.First().Kind() == "identifier" {
		for statement := range body.Children() {
			if statement.Kind() == "function_definition" && statement.Field("name").Text() == last.First().Text() {
				return isWrapper(statement) && onlyWraps(body, last.First().Text(), false)
			}
		}
	}
	return false
}

func onlyWraps(n syntax.Node, subject string, nested bool) bool {
	if n.Kind() == "identifier" && n.Text() == subject {
		switch parent := n.Parent(); parent.Kind() {
		case "return_statement", "attribute", "function_definition":
			return true
		case "argument_list":
			helper := finalName(parent.Parent().Field("function"))
			return helper == "wraps" || helper == "update_wrapper" || helper == "cast" || nested
		}
		return nested
	}
	if n.Kind() == "function_definition" && n.Parent().Kind() == "decorated_definition" && readDecorators(n.Parent()).wraps {
		return false // the wrapper itself is registered
	}
	for child := range n.Children() {
		if !onlyWraps(child, subject, nested || n.Kind() == "function_definition" || n.Kind() == "lambda") {
			return false
		}
	}
	return true
}
