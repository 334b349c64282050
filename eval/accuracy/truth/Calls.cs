// Compiles the files named on standard input as one program, and prints the calls that Roslyn binds, as the facts that
// facts.go reads. Only .NET's and ASP.NET's own assemblies are referenced, so a call that needs a package is not judged.
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

const string ImplicitUsings = "global using System; global using System.Collections.Generic; global using System.IO; " +
    "global using System.Linq; global using System.Net.Http; global using System.Threading; global using System.Threading.Tasks;";

CSharpParseOptions options = new(LanguageVersion.Preview);
List<SyntaxTree> trees = Console.In.ReadToEnd().Split('\n')
    .Select(path => CSharpSyntaxTree.ParseText(File.ReadAllText(path), options, path)).ToList();
IEnumerable<MetadataReference> assemblies = ((string)AppContext.GetData("TRUSTED_PLATFORM_ASSEMBLIES")!).Split(Path.PathSeparator)
    .Where(path => !path.StartsWith(AppContext.BaseDirectory)).Select(path => MetadataReference.CreateFromFile(path));
CSharpCompilation compilation = CSharpCompilation.Create("checkout", trees.Append(CSharpSyntaxTree.ParseText(ImplicitUsings, options)),
    assemblies, new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary, allowUnsafe: true));

foreach (SyntaxTree tree in trees)
{
    Console.WriteLine($"checked\t{tree.FilePath}");
    SemanticModel model = compilation.GetSemanticModel(tree);
    foreach (SyntaxNode node in tree.GetRoot().DescendantNodes())
    {
        Describe(model, node);
    }
    foreach (SyntaxTrivia skipped in tree.GetRoot().DescendantTrivia().Where(trivia => trivia.IsKind(SyntaxKind.DisabledTextTrivia)))
    {
        FileLinePositionSpan span = skipped.GetLocation().GetLineSpan();
        for (int line = span.StartLinePosition.Line; line < span.EndLinePosition.Line; line++)
        {
            Console.WriteLine($"unjudged\t*\t{tree.FilePath}\t{line + 1}");
        }
    }
}

static void Describe(SemanticModel model, SyntaxNode node)
{
    switch (node)
    {
        case MethodDeclarationSyntax method:
            Declare(model.GetDeclaredSymbol(method), method.Identifier);
            break;
        case ConstructorDeclarationSyntax constructor:
            Declare(model.GetDeclaredSymbol(constructor), constructor.Identifier);
            break;
        case LocalFunctionStatementSyntax function:
            Declare(model.GetDeclaredSymbol(function) as IMethodSymbol, function.Identifier);
            break;
        case TypeDeclarationSyntax type when model.GetDeclaredSymbol(type) is { } symbol:
            Implementations(symbol);
            break;
        case InvocationExpressionSyntax call:
            Call(model, call, NameOf(call.Expression));
            break;
        case ObjectCreationExpressionSyntax creation:
            Call(model, creation, NameOf(creation.Type));
            break;
        case AttributeSyntax attribute:
            Call(model, attribute, NameOf(attribute.Name));
            break;
        case ImplicitObjectCreationExpressionSyntax or ConstructorInitializerSyntax or PrimaryConstructorBaseTypeSyntax:
            Call(model, node, node.ChildNodes().OfType<ArgumentListSyntax>().First().OpenParenToken);
            break;
    }
}

static SyntaxToken NameOf(SyntaxNode callee) => callee switch
{
    MemberAccessExpressionSyntax access => access.Name.Identifier,
    MemberBindingExpressionSyntax binding => binding.Name.Identifier,
    QualifiedNameSyntax qualified => qualified.Right.Identifier,
    _ => callee.GetFirstToken(),
};

static string Place(SyntaxToken token) => $"{token.SyntaxTree!.FilePath}\t{token.GetLocation().GetLineSpan().StartLinePosition.Line + 1}";

// A method of the checkout is known by where it is declared, since two projects may declare the same one.
static string Id(IMethodSymbol method)
{
    IMethodSymbol declared = (method.ReducedFrom ?? method).OriginalDefinition;
    Location? place = (declared.PartialImplementationPart ?? declared).Locations.FirstOrDefault(location => location.IsInSource);
    return place is null ? declared.ToDisplayString() : $"{place.SourceTree!.FilePath}@{place.SourceSpan.Start}";
}

static void Declare(IMethodSymbol? method, SyntaxToken name)
{
    if (method is null || method.PartialImplementationPart is not null)
    {
        return;
    }
    Console.WriteLine($"function\t{Id(method)}\t{Place(name)}\t{name.ValueText}");
    for (IMethodSymbol? older = method.OverriddenMethod; older is not null; older = older.OverriddenMethod)
    {
        Console.WriteLine($"overrides\t{Id(method)}\t{Id(older)}");
    }
}

static void Implementations(INamedTypeSymbol type)
{
    foreach (IMethodSymbol required in type.AllInterfaces.SelectMany(contract => contract.GetMembers()).OfType<IMethodSymbol>())
    {
        if (type.FindImplementationForInterfaceMember(required) is not IMethodSymbol found)
        {
            continue;
        }
        IEnumerable<IMethodSymbol> overriders = type.GetMembers(found.Name).OfType<IMethodSymbol>().Where(own => Overrides(own, found));
        foreach (IMethodSymbol method in overriders.Append(found))
        {
            Console.WriteLine($"overrides\t{Id(method)}\t{Id(required)}");
        }
    }
}

static bool Overrides(IMethodSymbol method, IMethodSymbol older) =>
    method.OverriddenMethod is { } next && (Id(next) == Id(older) || Overrides(next, older));

static void Call(SemanticModel model, SyntaxNode call, SyntaxToken name)
{
    SymbolInfo info = model.GetSymbolInfo(call);
    if (info.Symbol is IMethodSymbol method)
    {
        Console.WriteLine($"call\t{Id(method)}\t{Place(name)}");
        Console.WriteLine($"mention\t{Id(method)}\t{Place(name)}");
        return;
    }
    Console.WriteLine($"unjudged\t{(name.IsKind(SyntaxKind.OpenParenToken) ? "*" : name.ValueText)}\t{Place(name)}");
}
