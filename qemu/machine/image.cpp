// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/image.hpp"

#include "base/failure.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>

namespace weft::qemu {

Path installation() {
    const Path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    return folder.filename() == "bin" ? folder.parent_path()
                                      : folder.parent_path().parent_path(); // lib/weft
}

Path installed_source(const Path& path) { return installation() / "share/weft/source" / path; }

Path image_script() { return installed_source("qemu/guest/image"); }

Image Image::locate() {
    const Captured result = capture({image_script(), "path"});
    if (result.status != 0) {
        throw Failure(Status::lab, "{}\nweft's own files are incomplete; build or install it again",
                      result.output);
    }
    return {result.output};
}

Image Image::obtain() {
    Image image = locate();
    if (!image.exists() && run_job({image_script(), "build"}).status != 0) {
        throw Failure(Status::lab, "no lab can start without the image");
    }
    return image;
}

Path Image::extended_disk(const Arguments& packages, const Arguments& scripts) const {
    if (packages.empty() && scripts.empty()) {
        return disk();
    }
    Arguments command{installed_source("qemu/guest/extend-image"), folder,
                      boost::join(packages, " ")};
    append(command, scripts);
    const Captured result = run_job(command);
    if (result.status != 0) {
        throw Failure(Status::lab, "--package or --setup failed, for the reason above");
    }
    return result.output;
}

BootFiles Image::boot_files(const std::string& kernel, const Path& rdma_core) const {
    const Captured result = run_job({installed_source("qemu/guest/outfit"), folder,
                                     installation() / "lib/weft", kernel, rdma_core});
    if (result.status != 0) {
        throw Failure(Status::lab,
                      "the driver or the provider was not built, for the reason above");
    }
    Arguments lines;
    boost::split(lines, result.output, [](char each) { return each == '\n'; });
    return {lines.at(0), lines.at(1), lines.at(2)};
}

Arguments Image::enter(const Arguments& binds, const Arguments& command) const {
    Arguments line{installed_source("qemu/guest/enter"), folder / "root"};
    append(line, binds);
    line.emplace_back("--");
    append(line, command);
    return line;
}

} // namespace weft::qemu
