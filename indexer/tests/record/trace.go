package record

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// A node is something that a collector saw. A trace file has one link on each line, as two nodes with a tab
// between them, and a link means that the first depends on the second. Paths are from the repo's root.
//
//	test:PATH        a test file
//	code:LINE:PATH   the function at that line ran; line 0 is the loading of the file
//	open:PATH        the file was opened
//	shared:NAME      work that several tests may share, such as a fixture
//	start            what ran outside every test, and so counts for all
//	cached           what it links to may be used by a test without leaving a trace
//	unseen           what links to it had another process do some of its work
type node string

const (
	startNode  node = "start"
	cachedNode node = "cached"
	unseenNode node = "unseen"
)

func testNode(file string) node           { return node("test:" + file) }
func openNode(file string) node           { return node("open:" + file) }
func codeNode(file string, line int) node { return node("code:" + strconv.Itoa(line) + ":" + file) }

func (n node) test() (file string, ok bool)   { return strings.CutPrefix(string(n), "test:") }
func (n node) opened() (file string, ok bool) { return strings.CutPrefix(string(n), "open:") }

func (n node) code() (file string, line int, ok bool) {
	place, ok := strings.CutPrefix(string(n), "code:")
	number, file, _ := strings.Cut(place, ":")
	line, err := strconv.Atoi(number)
	return file, line, ok && err == nil
}

// A trace is the links from one command's run. Nodes are numbered in the order in which they appear.
type trace struct {
	nodes   []node
	numbers map[node]int32
	links   [][]int32
}

func (t *trace) number(n node) int32 {
	i, known := t.numbers[n]
	if !known {
		i = int32(len(t.nodes))
		t.numbers[n], t.nodes, t.links = i, append(t.nodes, n), append(t.links, nil)
	}
	return i
}

func (t *trace) link(from, to node) {
	i, j := t.number(from), t.number(to)
	t.links[i] = append(t.links[i], j)
}

// reach returns the numbers of the nodes that root depends on. It does not enter those for which skip, if given, is true.
func (t *trace) reach(root node, skip func(node) bool) []int32 {
	found := []int32{t.number(root)}
	seen := make([]bool, len(t.nodes))
	seen[found[0]] = true
	for i := 0; i < len(found); i++ {
		for _, next := range t.links[found[i]] {
			if !seen[next] && (skip == nil || !skip(t.nodes[next])) {
				seen[next], found = true, append(found, next)
			}
		}
	}
	return found
}

// readTrace joins the trace files in a folder.
func readTrace(folder *os.Root) (*trace, error) {
	t := &trace{numbers: map[node]int32{}}
	names, err := fs.Glob(folder.FS(), "*.trace")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		err := eachLine(folder, name, func(line string) {
			if from, to, ok := strings.Cut(line, "\t"); ok {
				t.link(node(from), node(to))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// eachLine reads a file that the repo's tests could write, so it takes only a regular file of bounded size.
func eachLine(folder *os.Root, name string, use func(line string)) error {
	const mostBytes = 1 << 30
	info, err := folder.Lstat(name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > mostBytes {
		return fmt.Errorf("%s is not a regular file of at most %d MB", name, mostBytes>>20)
	}
	f, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	lines := bufio.NewScanner(io.LimitReader(f, mostBytes))
	lines.Buffer(nil, mostBytes)
	for lines.Scan() {
		use(lines.Text())
	}
	return lines.Err()
}
