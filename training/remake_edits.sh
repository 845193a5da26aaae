#!/usr/bin/env bash
# Trains the shipped directions again, on the default bundle. Each line's settings were chosen by looking at its
# results on the faces of seed 100; published figures are for those of seed 0.
set -euo pipefail
cd "$(dirname "$0")/.."

edit() { ppe train edit --no-install --faces 0 --out sdk/ppe_sdk/data/edits "$@"; }

edit "grey hair" --colour "#8c8c8c" --set telltale=0.8 --set rate=0.2 --set backdrop=1.5
edit "wavy hair" --set strength=1 --set telltale=0.6 --set backdrop=1.5
edit "with bangs" --set telltale=0.7 --set goal=0.42 --set identity=1 --set outside=4
edit "with wrinkles" --set strength=1.4 --set telltale=0 --set goal=0.48 --set identity=0.4
edit "with glasses" --avoid sunglasses --set strength=0.6 --set telltale=1.6 --set breadth=5.5 --set identity=0.1 --set pixels=0 --set goal=0.5 --set rate=0.12 --set presence=0.8
edit "pale" --colour "#e6c8ba" --set strength=0.8 --set telltale=0 --set pixels=0 --set rate=0.2 --set tint=0.6
edit "double chin" --set strength=1.5 --set telltale=0.7 --set goal=0.45
edit "with lipstick" --set strength=0.9 --set telltale=0 --set goal=0.5 --set pixels=1
edit "arched eyebrows" --toward "thin, high, arched eyebrows" --avoid "thick dark eyebrows" --set strength=0.9 --set telltale=0 --set goal=0.35 --set identity=0.6
# This generator's irises do not turn green, and asking for green gives the cleanest blue.
edit "blue eyes" --toward "green eyes" --colour "#55804a" --entanglement 6 --set telltale=0 --set rate=0.25 --set pixels=4 --set identity=0.7 --set goal=0.45 --set tint=2.5
edit "with earrings" --set strength=1.4 --set telltale=0.3 --set breadth=1 --set goal=0.5

edit "smiling" --set strength=1 --set identity=0.3
edit "older" --toward "an elderly person" --entanglement 6 --set strength=0.7 --set breadth=2 --set identity=0.3 --set goal=0.36
edit "younger" --toward "a young person with smooth skin" --avoid "an old person" --entanglement 5 --set strength=0.7 --set breadth=2.5 --set identity=0.3 --set goal=0.35 --set pixels=1
edit "beard" --set strength=0.8 --set breadth=1 --set identity=0.2 --set goal=0.45
edit "mustache" --set strength=0.9 --set identity=0.2 --set pixels=1
edit "goatee" --set strength=0.9 --set identity=0.2
edit "bald" --set breadth=2 --set pixels=0 --set backdrop=0.2 --set goal=0.55
edit "black hair" --colour "#1a1818" --set strength=0.8 --set rate=0.2
edit "blond hair" --colour "#b8a078" --avoid "red hair" --set strength=0.8 --set rate=0.2 --set goal=0.3
edit "brown hair" --colour "#54361f" --set strength=0.6 --set rate=0.2 --set goal=0.25 --set tint=2
edit "red hair" --colour "#8f4422" --set strength=0.8 --set rate=0.2 --set tint=2
edit "white hair" --colour "#d2d0cc" --set telltale=0.8 --set rate=0.2
edit "long hair" --set breadth=2.5 --set pixels=0 --set backdrop=0.3
edit "short hair" --avoid "long hair" --entanglement 10 --set breadth=3 --set pixels=0 --set backdrop=0.3
edit "curly hair" --set backdrop=0.6
edit "straight hair" --set breadth=1
edit "with makeup" --toward "eye shadow, eyeliner and lipstick" --entanglement 4 --set strength=1.2 --set identity=0.3 --set goal=0.5
edit "tan skin" --colour "#b07850" --set strength=0.6 --set telltale=0 --set pixels=0 --set rate=0.2 --set goal=0.3
edit "brown eyes" --colour "#4a2c18" --set strength=0.7 --set telltale=0 --set pixels=3 --set goal=0.25
edit "thick eyebrows" --set strength=0.9 --set goal=0.35
edit "sunglasses" --set strength=0.7 --set breadth=7 --set identity=0 --set pixels=0 --set goal=0.7 --set rate=0.12 --set presence=0.8
edit "closed eyes" --set identity=0.1 --set goal=0.55
edit "angry" --region face --set identity=0.3
edit "sad" --toward "a sad, unhappy face" --avoid smiling --region face --entanglement 4 --set strength=1.3 --set identity=0.2 --set goal=0.5
