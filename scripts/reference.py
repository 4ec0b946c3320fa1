"""Write the completions, man pages and command reference: `python -m scripts.reference`."""

from pathlib import Path

from scripts import completions, manual
from scripts.command_tree import command_tree

ROOT = Path(__file__).parent.parent


def generated_files() -> dict[Path, str]:
    root, commands = command_tree()
    files = {
        "completions/orgatk.bash": completions.bash(commands),
        "completions/_orgatk": completions.zsh(commands),
        "completions/orgatk.fish": completions.fish(commands),
        "docs/commands.md": manual.reference(commands),
        "man/orgatk.1": manual.main_man_page(root, commands),
        **{f"man/orgatk-{command.name}.1": manual.man_page(command) for command in commands},
    }
    return {ROOT / name: text for name, text in files.items()}


if __name__ == "__main__":
    for page in ROOT.glob("man/*.1"):
        page.unlink()
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
