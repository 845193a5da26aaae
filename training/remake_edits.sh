#!/usr/bin/env bash
# Trains the shipped directions again, on the default bundle. Each line's settings were chosen by looking at its
# results on the faces of seed 100; published figures are for those of seed 0.
set -euo pipefail
cd "$(dirname "$0")/.."

edit() { ppe train edit --no-install --faces 0 --out sdk/ppe_sdk/data/edits "$@"; }

edit "grey hair" --colour "#8c8c8c" --set telltale=0.8 --set rate=0.2 --set backdrop=1.5
edit "wavy hair" --set strength=1 --set telltale=0.6 --set backdrop=1.5
edit "with bangs" --set telltale=0.7 --set goal=0.45
edit "with wrinkles" --set strength=1.5 --set telltale=0 --set goal=0.5 --set identity=0.3
edit "with glasses" --avoid sunglasses --set strength=0.6 --set telltale=1.6 --set breadth=5.5 --set identity=0.1 --set pixels=0 --set goal=0.5 --set rate=0.12
edit "pale" --colour "#e6c8ba" --set strength=0.8 --set telltale=0 --set pixels=0 --set rate=0.2 --set tint=0.6
edit "double chin" --set strength=1.5 --set telltale=0.7 --set goal=0.45
edit "with lipstick" --set strength=0.8 --set telltale=0 --set pixels=1
edit "arched eyebrows" --set strength=0.8 --set telltale=0 --set goal=0.35 --set identity=0.8
edit "blue eyes" --colour "#5078a8" --set strength=1 --set telltale=0 --set rate=0.2 --set pixels=3 --set identity=0.7
edit "with earrings" --set strength=1.4 --set telltale=0.3 --set breadth=1 --set goal=0.5

edit "smiling" --set strength=1 --set identity=0.3
edit "older" --set breadth=1.5 --set identity=0.2
edit "younger" --set breadth=1.5 --set identity=0.3
edit "beard" --set strength=0.8 --set breadth=1 --set identity=0.2 --set goal=0.45
edit "mustache" --set strength=0.9 --set identity=0.2 --set pixels=1
edit "goatee" --set strength=0.9 --set identity=0.2
edit "bald" --set breadth=2 --set pixels=0 --set backdrop=0.2 --set goal=0.55
edit "black hair" --colour "#1a1818" --set strength=0.8 --set rate=0.2
edit "blond hair" --colour "#c4a470" --set strength=0.9 --set rate=0.2
edit "brown hair" --colour "#54361f" --set strength=0.6 --set rate=0.2 --set goal=0.25 --set tint=2
edit "red hair" --colour "#8f4422" --set strength=0.8 --set rate=0.2 --set tint=2
edit "white hair" --colour "#d2d0cc" --set telltale=0.8 --set rate=0.2
edit "long hair" --set breadth=2.5 --set pixels=0 --set backdrop=0.3
edit "short hair" --set breadth=2.5 --set pixels=0 --set backdrop=0.3
edit "curly hair" --set backdrop=0.6
edit "straight hair" --set breadth=1
edit "with makeup" --set strength=1 --set telltale=0.3
edit "tan skin" --colour "#b07850" --set strength=0.6 --set telltale=0 --set pixels=0 --set rate=0.2 --set goal=0.3
edit "green eyes" --colour "#5a7d48" --set strength=1 --set telltale=0 --set rate=0.2 --set pixels=3 --set identity=0.7
edit "brown eyes" --colour "#4a2c18" --set strength=0.7 --set telltale=0 --set pixels=3 --set goal=0.25
edit "thick eyebrows" --set strength=0.9 --set goal=0.35
edit "sunglasses" --set strength=0.7 --set breadth=7 --set identity=0 --set pixels=0 --set goal=0.7 --set rate=0.12
edit "closed eyes" --set identity=0.1 --set goal=0.55
edit "surprised" --region face --set identity=0.3
edit "angry" --region face --set identity=0.3
edit "sad" --region face --set identity=0.3
