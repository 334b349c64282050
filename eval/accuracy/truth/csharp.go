package truth

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
)

//go:embed Calls.cs
var callsInCSharp string

// callsProject builds Calls.cs against the copy of Roslyn that the SDK compiles with, so it needs no package.
const callsProject = `<Project Sdk="Microsoft.NET.Sdk.Web">
  <PropertyGroup>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings><Nullable>enable</Nullable><UseAppHost>false</UseAppHost><NuGetAudit>false</NuGetAudit>
  </PropertyGroup>
  <ItemGroup>
    <Reference Include="$(MSBuildToolsPath)/Roslyn/bincore/Microsoft.CodeAnalysis.dll" />
    <Reference Include="$(MSBuildToolsPath)/Roslyn/bincore/Microsoft.CodeAnalysis.CSharp.dll" />
  </ItemGroup>
</Project>`

func init() {
	makers["csharp"] = maker{programs: []string{"dotnet"}, extensions: []string{".cs"}, find: askRoslyn}
}

func askRoslyn(ctx context.Context, c checkout, f *facts) error {
	for name, text := range map[string]string{"Calls.cs": callsInCSharp, "Calls.csproj": callsProject} {
		if err := os.WriteFile(filepath.Join(c.scratch, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	builder := checkout{root: c.scratch} // away from the checkout's global.json, which may ask for another SDK
	if _, err := builder.run(ctx, "dotnet", "build", "--disable-build-servers", "--output", "out"); err != nil {
		return err
	}
	output, err := c.run(ctx, "dotnet", filepath.Join(c.scratch, "out", "Calls.dll"))
	if err != nil {
		return err
	}
	return f.read(output)
}
