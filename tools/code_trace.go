package tools

import (
	"context"

	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/indexer/trace"
	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "code_trace",
		Description: "List what uses a symbol (inbound) and what it uses (outbound), or a file's imports. Each edge is exact or a candidate.",
		Access:      ReadOnly,
		Timeout:     queryTimeout + lsp.CallLimit,
	}, codeTrace)
	registerAcross("code_trace", codeTraceAcross)
}

type codeTraceArgs struct {
	Symbol    string `json:"symbol" help:"A name, a qualified name (Type.Method), path:line or a file." required:"true"`
	Direction string `json:"direction" help:"Inbound gives callers, outbound callees." default:"both" enum:"inbound,outbound,both"`
	Depth     int    `json:"depth" help:"Steps to follow." default:"1" min:"1" max:"10"`
	Limit     int    `json:"limit" help:"Most edges." default:"100" min:"1" max:"2000"`
	Uncertain bool   `json:"uncertain" help:"Also list the uses that are otherwise only counted."`
	Verify    bool   `json:"verify" help:"Have a language server settle the candidate edges. Slower."`
}

func (a codeTraceArgs) request() trace.Request {
	return trace.Request{Symbol: a.Symbol, Direction: a.Direction, Depth: a.Depth, Limit: a.Limit, Uncertain: a.Uncertain}
}

func codeTrace(ctx context.Context, s *Session, a codeTraceArgs) (trace.Result, error) {
	a.Symbol = s.served.Own(a.Symbol)
	res, err := askGraph(ctx, s, func(r graph.Reader) (trace.Result, error) { return trace.Follow(r, a.request()) })
	if err == nil && a.Verify {
		err = verifyTrace(ctx, s, &res)
	}
	return res, err
}

func codeTraceAcross(ctx context.Context, s *Served, a codeTraceArgs) (cross.Trace, error) {
	res, err := s.graphs().Trace(ctx, a.request())
	if a.Verify {
		res.Note("Nothing was verified: a language server sees one repo, so ask that repo alone.")
	}
	return res, err
}
