package lsp

import (
	"slices"
	"testing"

	"mars/internal/testenv"
)

func TestColumnsCountCharactersAndPositionsCodeUnits(t *testing.T) {
	dir := testenv.Dir(t)
	testenv.Write(t, dir, map[string]string{
		"plain": "é😀 name\n😀\t name", "windows": "\uFEFFé😀 name\r\n😀\t name\r\n", "latin1": "\xe9😀 name\n😀\xe9\xe9name",
	})
	for _, file := range []string{"plain", "windows", "latin1"} {
		src, err := readSource(dir, file)
		testenv.Must(t, err)
		for line := 1; line <= 2; line++ {
			at, err := src.position(line, 4)
			if err != nil || at != (position{line - 1, 4}) || src.column(at) != 4 || src.wordAt(at) != "name" {
				t.Errorf("%s:%d: %v is column %d and the word %q (%v)", file, line, at, src.column(at), src.wordAt(at), err)
			}
		}
		if _, err := src.position(1, 9); err == nil {
			t.Errorf("%s: a column past the line's end was accepted", file)
		}
	}
}

func TestColumnsFindsWholeIdentifiers(t *testing.T) {
	if got := Columns("get(😀, forget, get_all, éget, x.get)", "get"); !slices.Equal(got, []int{1, 33}) {
		t.Errorf("got %v", got)
	}
}
