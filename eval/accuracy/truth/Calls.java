import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.*;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.lang.model.util.ElementFilter;
import javax.tools.*;

/**
 * Prints the method or constructor that javac binds each call to, as the facts that facts.go reads.
 *
 * <p>The files are named on standard input, and their libraries in CLASSPATH. They need not compile: a call that an
 * error touches, as when a library or generated code is missing, is reported as unjudged.
 */
public class Calls extends TreePathScanner<Void, Void> {
    private final PrintWriter out = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
    private final Map<Element, Integer> ids = new HashMap<>();
    private final JavacTask task;
    private final Trees trees;
    private CompilationUnitTree unit;
    private String path;
    private String source;

    private Calls(JavacTask task) {
        this.task = task;
        this.trees = Trees.instance(task);
    }

    public static void main(String[] args) throws IOException {
        List<String> files = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                .lines().filter(file -> !file.endsWith("module-info.java")).toList();
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager manager = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
        List<String> options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW");
        JavacTask task = (JavacTask) compiler.getTask(
                null, manager, diagnostic -> {}, options, null, manager.getJavaFileObjectsFromStrings(files));
        Iterable<? extends CompilationUnitTree> units = task.parse();
        task.analyze();
        Calls calls = new Calls(task);
        for (CompilationUnitTree unit : units) {
            calls.read(unit);
        }
        calls.out.flush();
    }

    private void read(CompilationUnitTree file) throws IOException {
        unit = file;
        path = Path.of("").toAbsolutePath().relativize(Path.of(file.getSourceFile().toUri())).toString();
        source = file.getSourceFile().getCharContent(true).toString();
        print("checked", path);
        scan(file, null);
    }

    @Override
    public Void visitClass(ClassTree tree, Void unused) {
        if (trees.getElement(getCurrentPath()) instanceof TypeElement type) {
            List<ExecutableElement> members = ElementFilter.methodsIn(task.getElements().getAllMembers(type));
            for (TypeElement ancestor : ancestors(type.asType(), new LinkedHashSet<>())) {
                for (ExecutableElement base : ElementFilter.methodsIn(ancestor.getEnclosedElements())) {
                    members.stream()
                            .filter(member -> task.getElements().overrides(member, base, type))
                            .forEach(member -> print("overrides", id(member), id(base)));
                }
            }
        }
        return super.visitClass(tree, unused);
    }

    private Set<TypeElement> ancestors(TypeMirror type, Set<TypeElement> found) {
        for (TypeMirror base : task.getTypes().directSupertypes(type)) {
            if (task.getTypes().asElement(base) instanceof TypeElement element && found.add(element)) {
                ancestors(base, found);
            }
        }
        return found;
    }

    @Override
    public Void visitMethod(MethodTree tree, Void unused) {
        if (end(tree) < 0) { // the compiler wrote it
            return null;
        }
        if (trees.getElement(getCurrentPath()) instanceof ExecutableElement method) {
            long before = Math.max(start(tree), Math.max(end(tree.getModifiers()), end(tree.getReturnType())));
            print("function", id(method), path, line(source.indexOf(name(method), (int) before)), name(method));
        }
        return super.visitMethod(tree, unused);
    }

    @Override
    public Void visitMethodInvocation(MethodInvocationTree tree, Void unused) {
        ExpressionTree callee = tree.getMethodSelect();
        if (end(callee) >= 0) {
            String name = callee instanceof MemberSelectTree select ? select.getIdentifier().toString() : callee.toString();
            boolean dispatches = !(callee instanceof MemberSelectTree select && isSuper(select.getExpression()));
            Element bound = trees.getElement(getCurrentPath());
            call(bound, name.matches("this|super") ? "*" : name, tree.getArguments(), end(callee) - 1, dispatches);
        }
        return super.visitMethodInvocation(tree, unused);
    }

    private static boolean isSuper(ExpressionTree tree) {
        return tree instanceof IdentifierTree name && name.getName().contentEquals("super")
                || tree instanceof MemberSelectTree select && select.getIdentifier().contentEquals("super");
    }

    @Override
    public Void visitNewClass(NewClassTree tree, Void unused) {
        Element bound = trees.getElement(getCurrentPath());
        if (tree.getClassBody() != null) {
            bound = superConstructor(tree.getClassBody());
        }
        // An enum's constant names no type, and stands where its own name does.
        Tree type = tree.getIdentifier() instanceof ParameterizedTypeTree generic ? generic.getType() : tree.getIdentifier();
        long position = start(type);
        if (end(type) < 0 && getCurrentPath().getParentPath().getLeaf() instanceof VariableTree constant) {
            position = Math.max(start(constant), end(constant.getModifiers()));
            position = source.indexOf(constant.getName().toString(), (int) position);
        }
        call(bound, type.toString().replaceAll(".*\\.", ""), tree.getArguments(), position, false);
        return super.visitNewClass(tree, unused);
    }

    /** Returns the constructor to which that of an anonymous class hands its arguments. */
    private Element superConstructor(ClassTree body) {
        for (Tree member : body.getMembers()) {
            if (member instanceof MethodTree method && method.getName().contentEquals("<init>") && method.getBody() != null
                    && method.getBody().getStatements().get(0) instanceof ExpressionStatementTree first) {
                return trees.getElement(new TreePath(getCurrentPath(), first.getExpression()));
            }
        }
        return null;
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, Void unused) {
        if (trees.getElement(getCurrentPath()) instanceof ExecutableElement method) {
            print("mention", id(method), path, line(end(tree) - 1));
        }
        return super.visitMemberReference(tree, unused);
    }

    private void call(Element bound, String name, List<? extends ExpressionTree> arguments, long position, boolean dispatches) {
        // With an argument of an unknown type, javac takes any overload.
        boolean doubtful = arguments.stream()
                .map(argument -> trees.getTypeMirror(new TreePath(getCurrentPath(), argument)))
                .anyMatch(type -> type == null || type.getKind() == TypeKind.ERROR);
        if (bound instanceof ExecutableElement method && !doubtful) {
            print("call", id(method), path, line(position));
            if (dispatches) {
                print("mention", id(method), path, line(position));
            }
        } else {
            print("unjudged", name, path, line(position));
        }
    }

    private static String name(ExecutableElement method) {
        return (method.getKind() == ElementKind.CONSTRUCTOR ? method.getEnclosingElement() : method).getSimpleName().toString();
    }

    private int id(Element element) {
        return ids.computeIfAbsent(element, key -> ids.size());
    }

    private long start(Tree tree) {
        return trees.getSourcePositions().getStartPosition(unit, tree);
    }

    private long end(Tree tree) {
        return tree == null ? -1 : trees.getSourcePositions().getEndPosition(unit, tree);
    }

    private long line(long position) {
        return unit.getLineMap().getLineNumber(position);
    }

    private void print(Object... fields) {
        out.println(String.join("\t", Arrays.stream(fields).map(String::valueOf).toList()));
    }
}
