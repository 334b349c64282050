// Package swift reads Swift from its tokens, with no grammar: it matches brackets, and recognises
// declarations, types and chains of calls and member accesses. Whatever else it meets, it steps over.
package swift

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/resolve/nominal"
)

// Prefixes of published keys.
const (
	moduleKey = "module " // and its name, by each of its files
	importKey = "import " // and a file and a module that it imports
)

// Dialect returns the description of Swift.
func Dialect() *nominal.Dialect {
	return &nominal.Dialect{
		Version: 1, Separator: ".", Labels: true, Converts: true, IndexMember: "subscript",
		Module: moduleFiles, Reach: reach, Extract: extract,
		Match: func(file string) string {
			if name := path.Base(file); strings.HasSuffix(name, ".swift") && name != "Package.swift" && !strings.HasPrefix(name, "Package@") {
				return "swift"
			}
			return ""
		},
		Library: nominal.Vocabulary{
			Names: `Any AnyObject Void Never Bool Int UInt Double Float String Substring Character Array Dictionary Set Optional Result
				Error Sendable Equatable Hashable Comparable Codable print min max zip type fatalError precondition assert
				XCTAssert XCTAssertEqual XCTAssertTrue XCTAssertFalse XCTAssertNil XCTFail`,
			Members: `init append insert remove removeAll count isEmpty joined split hasPrefix hasSuffix lowercased uppercased
				description reduce enumerated index encode decode hash`,
			Plain: "Sendable AnyObject Equatable Hashable Comparable Codable Encodable Decodable Error CaseIterable " +
				"CustomStringConvertible String Int",
			Same:    "filter sorted reversed dropFirst dropLast prefix suffix lazy",
			Item:    "first last removeFirst removeLast popLast",
			Wrapped: "values",
			Each:    "forEach map compactMap flatMap filter first last contains allSatisfy firstIndex sorted",
		},
	}
}

// moduleOf goes by the layout of a Swift package, and else by the topmost folder.
func moduleOf(file string) string {
	folders := strings.Split(path.Dir(file), "/")
	for i, folder := range slices.Backward(folders[:len(folders)-1]) {
		if folder == "Sources" || folder == "Tests" {
			return folders[i+1]
		}
	}
	return folders[0]
}

func inTestFolder(file string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return strings.HasSuffix(folder, "Tests") })
}

func moduleFiles(r *nominal.Resolver, _, name string) (files []nominal.Space, sure bool) {
	for _, e := range r.Published(moduleKey + name) {
		files = append(files, nominal.Space{File: e.Path})
	}
	return files, true
}

// reach takes a declaration for granted only in its own module, and where that is imported.
func reach(r *nominal.Resolver, from string, d *nominal.Decl) nominal.Reach {
	switch module := moduleOf(d.Path); {
	case d.Has(nominal.Private):
		return nominal.Hidden
	case module == moduleOf(from):
		return nominal.Near
	case len(r.Published(importKey+from+" "+module)) > 0:
		return nominal.Visible
	case inTestFolder(d.Path) && !inTestFolder(from):
		return nominal.Hidden
	}
	return nominal.Unsure
}

func extract(b *nominal.Builder, src []byte) error {
	text := string(src)
	tokens, balanced, err := lex(text)
	if err != nil {
		return err
	}
	if !balanced {
		b.Flags |= graph.Broken
	}
	b.Publish(moduleKey+moduleOf(b.Path), "")
	r := &reader{Builder: b, text: text, tokens: tokens, end: len(tokens), modules: b.EnterLocal("")}
	b.EnterPackage("")
	r.statements()
	switch hasCases := slices.ContainsFunc(b.Symbols, func(s graph.Symbol) bool { return s.Flags&graph.TestCase != 0 }); {
	case hasCases, inTestFolder(b.Path) && (strings.HasSuffix(b.Path, "Tests.swift") || strings.HasSuffix(b.Path, "Spec.swift")):
		b.Flags |= graph.TestFile
	case inTestFolder(b.Path):
		b.Flags |= graph.TestSupport
	}
	return nil
}
