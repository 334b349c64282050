// Package template reads the templates that are not also docs, such as page.gohtml or templates/mail.txt.
// A template's only symbol is its file. Package framework finds what it names and what renders it.
package template

import (
	"context"
	"path"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/lang"
)

// Label is the language of these files.
const Label = "template"

type language struct{}

// New returns the language that reads templates.
func New() lang.Language { return language{} }

func (language) Name() string           { return Label }
func (language) Version() int           { return 1 }
func (language) NewLinker() lang.Linker { return language{} }

// Link has nothing to bind: a template's edges are found when the graph is read.
func (language) Link(context.Context, []*lang.File) error { return nil }

// Match leaves the manifests of JavaScript projects to their language.
func (language) Match(file string) string {
	if !framework.IsTemplate(file) || path.Base(file) == "package.json" || strings.Contains(path.Base(file), "sconfig") {
		return ""
	}
	return Label
}

func (language) Extract(_ context.Context, file string, src []byte) (*lang.Facts, error) {
	facts := lang.NewFacts(file)
	framework.DescribeTemplate(facts, src)
	return facts, nil
}
