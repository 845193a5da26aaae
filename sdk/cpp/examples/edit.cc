// ppe_edit ADDRESS TEXT OUT.png [PHOTO]: edits the photo, or else a generated face.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>

#include "ppe/client.h"

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) throw std::runtime_error("usage: ppe_edit ADDRESS TEXT OUT.png [PHOTO]");
  ppe::Options options;
  if (const char* token = std::getenv("PPE_TOKEN")) options.token = token;
  const ppe::Client client(argv[1], options);

  std::string photo;
  if (argc == 5) {
    std::ifstream in(argv[4], std::ios::binary);
    if (!in) throw std::runtime_error(std::string("cannot read ") + argv[4]);
    photo.assign(std::istreambuf_iterator<char>(in), {});
  } else {
    photo = client.Render(client.Sample(1, 3).front()).encoded();
  }
  const ppe::v1::EditResponse edit = client.Edit(photo, argv[2]);

  std::ofstream out(argv[3], std::ios::binary);
  if (!(out << edit.picture().encoded() << std::flush)) throw std::runtime_error(std::string("cannot write ") + argv[3]);
  for (const auto& step : edit.steps()) std::cout << step.text() << ": " << step.kind() << "\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ppe_edit: " << error.what() << "\n";
  return 1;
}
