package impact

import (
	"slices"
	"testing"
)

// No code names these files, so only the door leads to what they declared.
func TestADeletedFileListsTheTestsThatStartItsApplication(t *testing.T) {
	for archive, c := range map[string]struct{ deleted, test, unaffected string }{
		"ruby":   {"site/app/controllers/pages_controller.rb", "site/test/pages_test.rb", "gem/test/cart_test.rb"},
		"php":    {"routes/web.php", "tests/PagesTest.php", "tests/CartTest.php"},
		"csharp": {"src/PagesController.cs", "tests/PagesTests.cs", "tests/CartTests.cs"},
	} {
		t.Run(archive, func(t *testing.T) {
			r := application(t, archive)
			r.Remove(c.deleted)
			if res := impactOf(r, Request{}); !slices.Contains(res.Tests, c.test) || slices.Contains(res.Tests, c.unaffected) {
				t.Error(res.Text())
			}
		})
	}
}

func TestADeletedGenericClassListsTheTestsThatUsedIt(t *testing.T) {
	r := application(t, "csharp")
	r.Write("src/Box.cs", "public class Box<T> {}\n")
	r.Write("tests/BoxTests.cs", "public class BoxTests { [Fact] public void Makes() => new Box<int>(); }\n")
	r.Commit()
	r.Remove("src/Box.cs")
	if res := impactOf(r, Request{}); !slices.Contains(res.Tests, "tests/BoxTests.cs") {
		t.Error(res.Text())
	}
}

func TestAFileThatDoesNotParseCountsForEveryTest(t *testing.T) {
	r := application(t, "csharp")
	r.Write("src/New.cs", "public static class New {\n  novel syntax {{ of }\n  static string Use() {\n    return \"EDIT\";\n  }\n}\n")
	r.Commit()
	r.Edit("src/New.cs", "EDIT", "edited")
	if res := impactOf(r, Request{}); !slices.Contains(res.Tests, "tests/TextTests.cs") {
		t.Error(res.Text())
	}
}
