/* JPEG through libjpeg-turbo, and the one Exif field that changes what a photograph looks like. */
#include "cli/cli.h"
#include "cli/image.h"
#include "harness/storage.h"

#include <jpeglib.h>
#include <string.h>

/* After jpeglib.h, whose settings it reads. */
#include <jerror.h>

enum { MOST_PIXELS_PER_BYTE = 8 * DCTSIZE2 }; /* Huffman coding spends at least a bit on a block */
enum { EXIF_MARKER = JPEG_APP0 + 1, LONGEST_MARKER = 0xffff };

static void on_error(j_common_ptr jpeg) {
    const image_file *file = jpeg->client_data;
    if (jpeg->err->msg_code == JWRN_JPEG_EOF)
        refuse("%s is cut short: it ends at byte %zu, before its picture does", file->path, file->size);
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    refuse("%s cannot be decoded at row %u: %s", file->path, ((j_decompress_ptr)jpeg)->output_scanline,
           message);
}

/* The library would only warn of lost data, and make up the pixels. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) on_error(jpeg);
}

/* A number in an Exif block, or 0 past its end. */
static size_t tiff_number(const unsigned char *tiff, size_t size, size_t offset, size_t bytes) {
    size_t number = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= size; i++)
        number = number << 8 | tiff[offset + (tiff[0] == 'M' ? i : bytes - 1 - i)];
    return number;
}

/* Exif is a TIFF file: a byte order, the offset of a directory, and there a count of 12-byte fields. */
static int orientation_in(jpeg_saved_marker_ptr marker) {
    enum { FIELD_BYTES = 12, ORIENTATION_TAG = 0x112, ORIENTATIONS = 8 };
    static const char prefix[] = "Exif\0";
    for (; marker; marker = marker->next) {
        if (marker->data_length < sizeof prefix || memcmp(marker->data, prefix, sizeof prefix) != 0) continue;
        const unsigned char *tiff = marker->data + sizeof prefix;
        size_t size = marker->data_length - sizeof prefix, directory = tiff_number(tiff, size, 4, 4);
        for (size_t i = 0; i < tiff_number(tiff, size, directory, 2); i++) {
            size_t field = directory + 2 + i * FIELD_BYTES, value = tiff_number(tiff, size, field + 8, 2);
            if (tiff_number(tiff, size, field, 2) == ORIENTATION_TAG && value <= ORIENTATIONS)
                return (int)value;
        }
    }
    return 0;
}

/* Photoshop's convention, which other writers follow, stores each ink as the light that it leaves. */
static void inks_to_light(const JSAMPLE *inks, JSAMPROW row, int64_t width) {
    enum { INKS = 4, BLACK = 3 };
    for (const JSAMPLE *pixel = inks; pixel < inks + INKS * width; pixel += INKS)
        for (int colour = 0; colour < BLACK; colour++)
            *row++ = (pixel[colour] * pixel[BLACK] + MAXJSAMPLE / 2) / MAXJSAMPLE;
}

image decode_jpeg(const image_file *file) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = (void *)file};
    errors.error_exit = on_error;
    errors.emit_message = on_message;
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, file->bytes, file->size);
    jpeg_save_markers(&jpeg, EXIF_MARKER, LONGEST_MARKER);
    jpeg_read_header(&jpeg, TRUE);
    bool has_inks = jpeg.out_color_space == JCS_CMYK;
    if (jpeg.out_color_space != JCS_GRAYSCALE && jpeg.out_color_space != JCS_RGB && !has_inks)
        refuse("%s has %d channels; expected gray, RGB or CMYK", file->path, jpeg.num_components);

    image picture = {jpeg.image_height, jpeg.image_width, has_inks ? 3 : jpeg.num_components,
                     .sample_bytes = 1, .orientation = orientation_in(jpeg.marker_list)};
    make_room_for_pixels(file, &picture, MOST_PIXELS_PER_BYTE);
    jpeg_start_decompress(&jpeg);
    JSAMPROW inks = has_inks ? allocate(picture.width, jpeg.num_components) : NULL;
    for (JSAMPROW row = picture.samples; jpeg.output_scanline < jpeg.output_height;
         row += picture.width * picture.colours) {
        jpeg_read_scanlines(&jpeg, has_inks ? &inks : &row, 1);
        if (has_inks) inks_to_light(inks, row, picture.width);
    }
    free(inks);
    jpeg_finish_decompress(&jpeg);
    jpeg_destroy_decompress(&jpeg);
    return picture;
}
