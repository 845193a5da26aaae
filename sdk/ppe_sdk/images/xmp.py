"""The credits in an XMP packet, and the packet that a saved picture gets."""

from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
    "cc": "http://creativecommons.org/ns#",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
PREFIXES = {f"{{{uri}": prefix for prefix, uri in NAMESPACES.items()} | {"{http://www.w3.org/XML/1998/namespace": "xml"}
# The starts of the names of the properties that are kept: who made the picture, and who may use it.
CREDITS = (
    "dc:creator",
    "dc:contributor",
    "dc:publisher",
    "dc:rights",
    "photoshop:AuthorsPosition",
    "photoshop:Credit",
    "photoshop:Source",
    "xmpRights:",
    "cc:",
    "plus:CopyrightOwner",
    "plus:DataMining",
    "plus:ImageCreator",
    "plus:Licensor",
    "Iptc4xmpCore:CreatorContactInfo",
)
# A postal address is a location, even inside a credit.
ADDRESSES = (
    "Iptc4xmpCore:CiAdr",
    *(f"plus:Licensor{part}" for part in ("Street", "Extended", "City", "Region", "Postal", "Country")),
)
ARRAYS = {"dc:creator": "rdf:Seq", "dc:rights": "rdf:Alt"}
MAX_DEPTH = 8
SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"
GENERATED, COMPOSITE = "trainedAlgorithmicMedia", "compositeWithTrainedAlgorithmicMedia"


def read_credits(packet: bytes | str, defaults: Mapping[str, Sequence[str]] | None = None) -> str:
    """The packet's credits, as XML elements. `defaults` gives the texts of properties that it may lack."""
    properties = {element.tag: element for element in _properties(packet) if element.tag.startswith(CREDITS)}
    for name, texts in (defaults or {}).items():
        if texts and name not in properties:
            properties[name] = _new_property(name, texts)
    return "".join(ElementTree.tostring(element, "unicode") for element in properties.values())


def write_packet(credits: str, source_type: str = COMPOSITE) -> str:
    """Marked as a model's work, by IPTC's digital source type."""
    declarations = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items() if prefix != "rdf")
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        f'<rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"><rdf:Description rdf:about="" {declarations} '
        f'Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPES}{source_type}">{credits}</rdf:Description>'
        '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    )


def _properties(packet: bytes | str) -> Iterator[Element]:
    """Each as an element, whether it was written as one or as an attribute. A damaged packet has none."""
    try:
        root = ElementTree.fromstring((packet.encode() if isinstance(packet, str) else packet).strip(b"\0 \r\n"))
    except (ElementTree.ParseError, ValueError, LookupError):
        return
    for rdf in root.iter(f"{{{NAMESPACES['rdf']}}}RDF"):
        for description in rdf:
            copy = _prefixed_copy(description, MAX_DEPTH)
            yield from (_new_property(name, [text]) for name, text in copy.attrib.items())
            yield from copy


def _prefixed_copy(element: Element, depth: int) -> Element:
    """With the usual prefixes, and without addresses or the parts from other namespaces."""
    attributes = {name: text for tag, text in element.attrib.items() if (name := _prefixed(tag))}
    copy = Element(_prefixed(element.tag), attributes)
    copy.text = None if len(element) else element.text
    copy.extend(_prefixed_copy(child, depth - 1) for child in element if depth and _prefixed(child.tag))
    return copy


def _prefixed(tag: str) -> str:
    """Empty for a name that is not kept."""
    namespace, _, local = tag.rpartition("}")
    name = f"{PREFIXES[namespace]}:{local}" if namespace in PREFIXES else ""
    return "" if name.startswith(ADDRESSES) else name


def _new_property(name: str, texts: Sequence[str]) -> Element:
    # XML cannot hold control characters.
    texts = [
        "".join(letter if letter >= " " and letter not in "\ufffe\uffff" else " " for letter in text) for text in texts
    ]
    element = Element(name)
    if name not in ARRAYS:
        element.text = "; ".join(texts)
        return element
    array = SubElement(element, ARRAYS[name])
    for text in texts:
        SubElement(array, "rdf:li", {"xml:lang": "x-default"} if ARRAYS[name] == "rdf:Alt" else {}).text = text
    return element
