package tools

import (
	"context"

	"mars/indexer"
	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/indexer/search"
)

func init() {
	register(Tool{
		Name:        "code_search",
		Description: "Find functions, types and doc sections by name or by plain words, best first. Start here instead of grep.",
		Access:      ReadOnly,
		Timeout:     queryTimeout,
	}, codeSearch)
	registerAcross("code_search", codeSearchAcross)
}

type codeSearchArgs struct {
	Query    string `json:"query" help:"A name, or words that describe the code." required:"true"`
	Kind     string `json:"kind" help:"Only symbols of this kind." enum:"file,function,method,class,type,interface,field,constant,variable,heading,route"`
	Language string `json:"language" help:"Only this language, such as go, python or typescript."`
	Path     string `json:"path" help:"Only this file, folder or glob."`
	Limit    int    `json:"limit" help:"Most results." default:"20" min:"1" max:"2000"`
}

func codeSearch(ctx context.Context, s *Session, a codeSearchArgs) (search.Result, error) {
	return askThrough(ctx, s, (*indexer.Index).ReadEagerly, func(r graph.Reader) (search.Result, error) {
		return search.Symbols(r, search.Request(a))
	})
}

func codeSearchAcross(ctx context.Context, s *Served, a codeSearchArgs) (cross.Search, error) {
	return s.graphs().Search(ctx, search.Request(a))
}
